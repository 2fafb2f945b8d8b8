"""The ledger, and the rolling figures that come from it.

writer.py turns reviews and feedback into the records of format.py. partition.py reads them back into a ring
(ring.py), which sampling.py keeps small. scoring.py is the rule for what counts, and figures.py adds it up.
"""
