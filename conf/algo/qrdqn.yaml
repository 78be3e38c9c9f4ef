name: qrdqn
