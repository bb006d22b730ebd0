"""The ways in for other programs: MCP, hooks, Hermes, OpenAI clients and webhooks."""
