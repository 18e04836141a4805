"""Any agent that speaks the Agent Client Protocol. A `Dialect` says where one differs."""
