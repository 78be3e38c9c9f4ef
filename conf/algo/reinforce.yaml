name: reinforce
