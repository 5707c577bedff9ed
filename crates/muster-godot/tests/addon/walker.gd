extends CharacterBody2D

const BULLET := preload("res://bullet.tscn")

var jumps := 0
var secret := "none"
var bag := {}
## Not shared: the host's verdict on the last shot, without lag compensation and with it.
var verdicts := []
var calls := []
var contacts := preload("res://contacts.gd").new()


func _muster_tick(delta: float, input: MusterInput) -> void:
	var session: MusterSession = $MusterShared.get_session()
	contacts.note(self)
	velocity.x = input.get_axis("left", "right") * 200
	velocity.y += 1500 * delta
	if input.is_action_pressed("jump") and (is_on_floor() or is_on_wall()):
		velocity.y = -150
		jumps += 1
	move_and_slide()
	if input.is_action_just_pressed("fire"):
		session.spawn(BULLET, $MusterShared.player).position = position
		if session.is_host():
			var cast := _hits_target.bind(input.get_value("aim"))
			verdicts = [cast.call(), session.as_seen_by($MusterShared.player, cast), cast.call()]


func _hits_target(x: float) -> bool:
	var ray := PhysicsRayQueryParameters2D.create(Vector2(x, -600), Vector2(x, -400))
	return not get_world_2d().direct_space_state.intersect_ray(ray).is_empty()


@rpc("any_peer", "reliable")
func hail(words: String) -> void:
	calls.append([multiplayer.get_remote_sender_id(), words])
