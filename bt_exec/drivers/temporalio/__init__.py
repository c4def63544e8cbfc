"""The driver for many machines: one Temporal workflow for each partition.

    sender --post--> workflow --round--> kernel, on a worker's replica of the state
                       ^  |  <--record--
                report |  +--flight--> activity --> tool

The workflow runs no application code. It hands what has arrived to a local activity, which steps
the kernel and returns a record of the writes, entries and commands. Temporal commits that record
together with the activities that it starts (law 8), and a replay reads the record and steps
nothing. So any history replays under any application, and the kernel alone judges new code
(law 21). Workers and readers alike rebuild the state from the records in the history.
"""
