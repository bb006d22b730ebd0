"""Each operation that changes a profile, written once, in the file of its noun.

An operation takes the profile's `Handles`, the `Actor` who asks for it and typed arguments, and
returns a typed result. The command line, the API, the agent's tools and `Profile` only parse, call
one of these and render.

- `review_policy.needs_review` alone decides whether a write waits for the owner.
- One that writes several files does so within `changes.operation`: one entry in history, one undo.
- One that is given the `version` that its caller read raises `ConflictError` if that has changed.
"""
