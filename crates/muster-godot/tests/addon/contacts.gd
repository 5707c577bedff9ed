extends RefCounted
## Compares what a character touches in a replayed tick with the last run of that tick, if that had the same state.

var replayed := 0
var wrong := 0

var _seen := {}


func note(body: Node) -> void:
	var session: MusterSession = body.get_node("MusterShared").get_session()
	var state := [body.position, body.velocity]
	var touches := [body.is_on_floor(), body.is_on_wall()]
	var last: Array = _seen.get(session.get_tick(), [null])
	if session.is_replay() and last[0] and last[0] == state:
		replayed += 1
		wrong += int(last[1] != touches)
	_seen[session.get_tick()] = [state, touches]
