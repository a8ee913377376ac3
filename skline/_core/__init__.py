"""The mathematics: functions of arrays and coded edges."""
