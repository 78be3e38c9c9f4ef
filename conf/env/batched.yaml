name: batched
