extends RefCounted
## Compares what a character touches in a replay's first tick with the last run of that tick, if that had the same state.

var replayed := 0
var wrong := 0

var _seen := {}
var _tick := 0


func note(body: Node) -> void:
	var session: MusterSession = body.get_node("MusterShared").get_session()
	var state := [body.position, body.velocity]
	var touches := [body.is_on_floor(), body.is_on_wall()]
	var last: Array = _seen.get(session.get_tick(), [null])
	if session.get_tick() <= _tick and last[0] and last[0] == state:
		replayed += 1
		wrong += int(last[1] != touches)
	_tick = session.get_tick()
	_seen[_tick] = [state, touches]
