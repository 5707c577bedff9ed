extends Node2D

@onready var session: MusterSession = $MusterSession


func _ready() -> void:
	%Name.text_changed.connect(func(text): session.player_name = text)
	%Quick.pressed.connect(session.quick)
	%Host.pressed.connect(session.host)
	%Games.item_activated.connect(func(index): session.join(session.get_games()[index]))
	%Ready.toggled.connect(session.set_ready)
	%Leave.pressed.connect(session.leave)
	session.games_changed.connect(list_games)
	session.closed.connect(func(reason): %Notice.text = reason)
	session.set_searching(true)


func list_games() -> void:
	%Games.clear()
	for game in session.get_games():
		%Games.add_item("%s, %d of %d" % [game.name, game.players, game.max_players])


func _process(_delta: float) -> void:
	%Menu.visible = session.get_player() == 0
	%Leave.visible = not %Menu.visible
	%Lobby.visible = not %Menu.visible and session.get_phase() == MusterSession.PHASE_LOBBY
	if not %Lobby.visible:
		%Ready.set_pressed_no_signal(false)
	var lines := session.get_players().map(func(it): return it.name + (" is ready" if it.ready else " is not ready"))
	if session.get_time_to_start() > 0:
		lines.append("Starting in %d" % ceili(session.get_time_to_start()))
	%Players.text = "\n".join(lines)
