name: actor_critic
