extends Node2D


func _muster_tick(_delta: float, input: MusterInput) -> void:
	position.x += input.get_action_strength("right")
