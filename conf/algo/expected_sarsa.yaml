name: expected_sarsa
