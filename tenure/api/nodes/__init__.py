"""The schema's object types. They refer to each other in circles, so each module imports the others whole."""
