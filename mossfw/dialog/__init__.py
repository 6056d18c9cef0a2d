"""The rules of a turn: the query, actions, the policy, templates and grounding."""
