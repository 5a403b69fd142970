"""Text for people: messages, tables and fonts, with what users and models wrote kept harmless."""
