class Access:
    pass
