"""The ways in for other programs: MCP, hooks, Hermes, chat clients, webhooks and mail."""
