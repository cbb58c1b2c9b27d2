class Exploring:
    pass
