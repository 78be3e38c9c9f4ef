name: async
