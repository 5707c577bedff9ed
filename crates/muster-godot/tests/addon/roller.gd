extends CharacterBody3D

var jumps := 0
var contacts := preload("res://contacts.gd").new()


func _muster_tick(delta: float, input: MusterInput) -> void:
	contacts.note(self)
	velocity.x = input.get_axis("left", "right") * 4
	velocity.y -= 30 * delta
	if input.is_action_pressed("jump") and is_on_floor():
		velocity.y = 3
		jumps += 1
	rotate_y(velocity.x * delta)
	move_and_slide()
