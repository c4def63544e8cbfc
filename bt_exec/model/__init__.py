"""What users declare: a unit and its signals, world, tools, rules and reflexes."""
