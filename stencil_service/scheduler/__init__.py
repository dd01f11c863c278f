"""Which worker runs which task, and when: leases, gangs, the broker, and the upkeep that is due."""
