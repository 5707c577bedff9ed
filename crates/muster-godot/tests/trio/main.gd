extends Node
## The Godot program of play.py.

var frames := 0

@onready var session: MusterSession = $MusterSession


func _ready() -> void:
	session.closed.connect(func(_reason): get_tree().quit(1))
	session.message_received.connect(func(_name, value, _from): print("heard ", value))
	var arguments := OS.get_cmdline_user_args()
	if arguments:
		session.join(arguments[0])
	else:
		session.host()
	session.set_input("right", 1)


func _physics_process(_delta: float) -> void:
	frames += 1
	if frames % 15 == 0 and session.get_player():
		session.send("Chat", "Godot")
		print("role ", "host" if session.is_host() else "heir" if session.is_heir() else "guest")
		print("invite ", session.get_invite())
		for runner in find_children("Runner_*", "", false, false):
			print(session.get_name_of(runner.get_node("MusterShared").player), " ", runner.position.x)
