pause: 3s
stop_seconds: 20
