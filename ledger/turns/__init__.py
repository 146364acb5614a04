"""Follow an agent's conversation, and audit each of its turns.

`steps` records prompts, commands and edits. `ending` audits the closing message. `memory` holds
what one step leaves for the next, and `conversations` reads the outcomes back.
"""
