"""The SQLite file that holds a unit, for whichever driver or reader opens one."""
