class Lineage:
    pass
