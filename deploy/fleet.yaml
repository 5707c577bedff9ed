# Space Combat on Agones, with 50 matches in each pod. Put in your own image and directory.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: space-combat
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          containerPort: 7777
          protocol: UDP
      counters:
        # The server keeps `count` at the number of rooms that have players.
        rooms:
          capacity: 50
      template:
        spec:
          # A little longer than the 10 minutes for which a draining server lets matches go on.
          terminationGracePeriodSeconds: 630
          containers:
            - name: server
              image: space-combat
              args:
                - --agones
                - --rooms=50
                - --directory=https://games.example.com
                - --admin=0.0.0.0:9090
                - --log-json
              resources:
                requests:
                  cpu: "1"
                  memory: 512Mi
---
# Adds and removes servers so that 25 rooms are free. The capacities count rooms.
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: space-combat
spec:
  fleetName: space-combat
  policy:
    type: Counter
    counter:
      key: rooms
      bufferSize: 25
      minCapacity: 100
      maxCapacity: 1000
