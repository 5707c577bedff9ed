extends Node
## 500 moving nodes and 8 guests, with Muster or with MultiplayerSynchronizer. See compare.py.
##
## Its arguments are the library, "host" or "guests", and the port. With "none" the nodes only move.

const NODES := 500
const GUESTS := 8
const WARM_UP := 180
const MEASURED := 600

var library := OS.get_cmdline_user_args()[0]
var is_host := OS.get_cmdline_user_args()[1] == "host"
var port := int(OS.get_cmdline_user_args()[2])
var machines: Array[Node] = []
var bodies: Array[Node3D] = []
var velocities: Array[Vector3] = []
var random := RandomNumberGenerator.new()
var frame := 0
var first: Array
var moves := 0
var rested := 0
var last_place: Vector3


func _ready() -> void:
	random.seed = 1
	for index in 1 if is_host else GUESTS:
		var machine := Node.new()
		machine.name = "Machine%d" % index
		add_child(machine)
		get_tree().set_multiplayer(SceneMultiplayer.new(), machine.get_path())
		for number in NODES:
			machine.add_child(make_body(number))
		machines.append(machine)
		open(machine)
	print("open")


func make_body(number: int) -> Node3D:
	var body := Node3D.new()
	body.name = "Body%d" % number
	bodies.append(body)
	velocities.append(Vector3.FORWARD.rotated(Vector3.UP, number) * 10)
	if library == "muster":
		var shared := MusterShared.new()
		shared.properties = [property("position", 1000, 0.01), property("quaternion", 0, 0.002)]
		body.add_child(shared)
	elif library == "godot":
		var synchronizer := MultiplayerSynchronizer.new()
		synchronizer.name = "Sync"
		synchronizer.replication_config = SceneReplicationConfig.new()
		for path in [^".:position", ^".:quaternion"]:
			synchronizer.replication_config.add_property(path)
		body.add_child(synchronizer)
	return body


func property(called: String, limit: float, step: float) -> MusterProperty:
	var made := MusterProperty.new()
	made.name = called
	made.min = -limit
	made.max = limit
	made.step = step
	return made


func open(machine: Node) -> void:
	if library == "muster":
		var session := MusterSession.new()
		session.name = "Session"
		session.bind_address = "127.0.0.1"
		session.dedicated = is_host
		session.port = port if is_host else 0
		machine.add_child(session)
		if is_host:
			session.host()
		else:
			session.join("127.0.0.1:%d" % port)
	elif library == "godot":
		var peer := ENetMultiplayerPeer.new()
		peer.set_bind_ip("127.0.0.1")
		if is_host:
			peer.create_server(port)
		else:
			peer.create_client("127.0.0.1", port)
		machine.multiplayer.multiplayer_peer = peer


## The nanoseconds for which all of this process's threads have run, and the bytes since the last call.
func totals() -> Array:
	var nanoseconds := 0
	for thread in DirAccess.get_directories_at("/proc/self/task"):
		nanoseconds += int(FileAccess.open("/proc/self/task/%s/schedstat" % thread, FileAccess.READ).get_line().get_slice(" ", 0))
	match library:
		"muster":
			return [nanoseconds, machines[0].get_node("Session").get_stats().bytes_sent - (first[1] if first else 0)]
		"godot":
			return [nanoseconds, machines[0].multiplayer.multiplayer_peer.host.pop_statistic(ENetConnection.HOST_TOTAL_SENT_DATA)]
	return [nanoseconds, 0]


func _physics_process(delta: float) -> void:
	if not is_host:
		return follow()
	if library != "none" and frame == 0 and machines[0].multiplayer.get_peers().size() < GUESTS:
		return
	frame += 1
	for index in NODES:
		velocities[index] = (velocities[index] + Vector3(random.randfn(), random.randfn(), random.randfn()) * 0.2).limit_length(20)
		bodies[index].position += velocities[index] * delta
		bodies[index].quaternion = Quaternion(Vector3.FORWARD, velocities[index].normalized())
	if frame == WARM_UP:
		first = totals()
	elif frame == WARM_UP + MEASURED:
		var last := totals()
		print(JSON.stringify({us_per_tick = (last[0] - first[0]) / 1000.0 / MEASURED, bytes_per_guest_tick = float(last[1]) / MEASURED / GUESTS}))
		print(JSON.stringify(places()))
		set_physics_process(false)


## Says how often the guests' last nodes have moved, and where all are, once they have come to rest.
func follow() -> void:
	rested = rested + 1 if bodies[-1].position == last_place else 0
	moves += int(rested == 0)
	last_place = bodies[-1].position
	if moves > WARM_UP and rested == 120:
		print(moves)
		print(JSON.stringify(places()))


func places() -> Array:
	return bodies.map(func(it): return [it.position.x, it.position.y, it.position.z])
