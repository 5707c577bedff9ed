extends Node2D

var age := 0


func _muster_tick(_delta: float, _input: MusterInput) -> void:
	position.x += 1
	age += 1
	if age == 120:
		queue_free()
