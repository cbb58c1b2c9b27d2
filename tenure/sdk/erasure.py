class Erasure:
    pass
