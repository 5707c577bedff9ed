extends SubViewport
## One machine of a test, with a world and a multiplayer API of its own.

const SCENES: Array[PackedScene] = [
	preload("res://roller.tscn"),
	preload("res://bullet.tscn"),
	preload("res://cave.tscn"),
	preload("res://crate.tscn"),
	preload("res://lift.tscn"),
]

var session := MusterSession.new()
var messages := []
var reasons := []


func _init(player: String) -> void:
	name = player
	own_world_3d = true
	session.player_name = player
	session.player_scene = preload("res://walker.tscn")
	session.scenes = SCENES
	session.actions = ["left", "right", "jump", "fire"]
	session.input_values = {aim = 0.0}
	session.messages = {Chat = "", Anything = null}
	session.max_rewind = 1.0
	session.migration = true
	session.bind_address = "127.0.0.1"
	session.message_received.connect(func(kind, value, from): messages.append([kind, value, from]))
	session.closed.connect(reasons.append)
	add_child(session)
	add_child(preload("res://level.tscn").instantiate())


func _enter_tree() -> void:
	get_tree().set_multiplayer(SceneMultiplayer.new(), get_path())


func _exit_tree() -> void:
	get_tree().set_multiplayer(null, get_path())


func spawned(type: String) -> Array[Node]:
	return find_children(type + "_*", "", false, false)


## This machine's copy of a node of the other's player.
func node_of(other: Node, type := "Walker") -> Node:
	var own := spawned(type).filter(func(it): return it.get_node("MusterShared").player == other.session.get_player())
	return own.front() if own else null
