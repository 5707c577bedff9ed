extends CharacterBody2D

var speed := 0.0


func _muster_tick(delta: float, _input: MusterInput) -> void:
	position.x = fmod(position.x + speed * delta, 4000)
