extends CharacterBody2D

var score := 0

@onready var shared: MusterShared = $MusterShared


func _ready() -> void:
	position = Vector2(100 + shared.player % 6 * 110, 380)
	$Body.color = Color.from_hsv(shared.player * 0.27, 0.55, 1.0)


func _muster_tick(delta: float, input: MusterInput) -> void:
	velocity.x = input.get_axis("left", "right") * 260
	velocity.y += 1500 * delta
	if is_on_floor() and input.is_action_just_pressed("jump"):
		velocity.y = -620
	move_and_slide()


func _process(_delta: float) -> void:
	if shared.get_session():
		$Name.text = "%s: %d" % [shared.get_session().get_name_of(shared.player), score]
