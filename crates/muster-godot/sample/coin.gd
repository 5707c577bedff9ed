extends Area2D


func _on_body_entered(player: Node2D) -> void:
	var session: MusterSession = $MusterShared.get_session()
	if session and session.is_host():
		player.score += 1
		position = Vector2(randf_range(60, 740), randf_range(140, 380))
