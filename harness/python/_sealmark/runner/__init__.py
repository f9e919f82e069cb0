"""The student side: loads a submission and answers requests about it. Nothing here is trusted once that has run.

All of this is loaded into the fork server, whose size sets the cost of every unit, so it imports very little.
"""
