"""An invented life: what it holds, a few of its conversations, and what comes back of them."""
