def get_note_values(result):
    """Return the values of each message of a ranking or a comparison, by code."""
    return {message.code: message.values for message in result.messages}
