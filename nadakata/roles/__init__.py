"""Which speaker is the agent, and which the customer.

The agent is the one who calls or answers for a business, or pretends to: a clerk, a collector, a seller or a
scammer. `assignment.py` goes by what the user states, by the agent's voice (`voices.py`), or by the words
(`cues.py`).
"""
