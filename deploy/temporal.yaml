# Temporal's dynamic configuration.

# Without this, the tasks of a queue go out in the order they came, and a big run holds up a small one.
matching.enableFairness:
  - value: true
# Fairness holds within a partition, and one partition carries several hundred tasks a second.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
# The default of 20 polls a second adds a wait to every step of a busy shard.
history.transferProcessorMaxPollRPS:
  - value: 1000
# It would call Temporal's servers.
frontend.enableServerVersionCheck:
  - value: false
