extends Node
## Whole sessions over loopback, with a delay. Arguments name the tests to run.

const Machine := preload("res://machine.gd")

var failures := 0


func _ready() -> void:
	InputMap.add_action("fire")
	var wanted := OS.get_cmdline_user_args()
	for method in get_method_list():
		if method.name.begins_with("test_") and (wanted.is_empty() or method.name in wanted):
			await run(method.name)
	get_tree().quit(failures)


func run(test: String) -> void:
	var group := Node.new()
	group.name = test
	add_child(group)
	await call(test, group)
	print(test, " has ended")
	group.queue_free()


func check(holds: bool, what: String) -> void:
	if not holds:
		failures += 1
		print("FAILED: ", what)


func frames(count: int) -> void:
	for i in count:
		await get_tree().physics_frame


func until(holds: Callable, what: String, seconds := 60) -> void:
	var deadline := Time.get_ticks_msec() + 1000 * seconds
	while not holds.call() and Time.get_ticks_msec() < deadline:
		await get_tree().physics_frame
	check(true if holds.call() else false, what)


## For what holds only while the process keeps time. A stall makes input late, and the host then rightly
## runs it in another tick and bounds its rewind.
func between_stalls(attempt: Callable, what: String) -> void:
	for i in 8:
		if await attempt.call():
			return
	check(false, what)


## Hosts if there is no `host`.
func start(group: Node, player: String, host: Machine = null, save := "") -> Machine:
	var machine := Machine.new(player)
	group.add_child(machine)
	check((machine.session.join(host.session.get_invite()) if host else machine.session.host(save)) == OK, "it opens")
	await until(func(): return machine.node_of(machine), player + " gets a walker")
	return machine


## Has all leave in the background, as freeing one would wait for the others.
func finish(machines: Array) -> void:
	machines.reverse()
	for machine in machines:
		machine.session.leave()
		await until(func(): return machine.reasons == [""], machine.name + " leaves")
		check(machine.spawned("Walker").is_empty(), "spawned nodes are freed at the end")


func test_characters_are_predicted(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	ada.session.spawn(Machine.SCENES[0], bo.session.get_player())
	await until(func(): return bo.node_of(bo, "Roller") and bo.node_of(bo, "Roller").is_on_floor(), "it lands")
	await frames(60)
	var on_host := [ada.node_of(bo), ada.node_of(bo, "Roller")]
	var on_guest := [bo.node_of(bo), bo.node_of(bo, "Roller")]
	var places := func(nodes: Array): return nodes.map(func(it): return it.position.x)
	var walk := func() -> bool:
		var before: Array = places.call(on_host)
		bo.session.set_input("right", 1)
		await until(func(): return on_guest[0].position.x > before[0] and on_guest[1].position.x > before[1], "they move")
		var guest_was_first: bool = places.call(on_host) == before
		await frames(30)
		bo.session.set_input("right", 0)
		await frames(120)
		for i in 2:
			await until(func(): return on_host[i].transform.is_equal_approx(on_guest[i].transform), "they agree")
		return guest_was_first
	await between_stalls(walk, "they move first on the guest")
	await finish([ada, bo])


func test_a_replay_starts_with_the_contacts_of_its_tick(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	ada.session.spawn(Machine.SCENES[0], bo.session.get_player())
	await until(func(): return bo.node_of(bo, "Roller") and bo.node_of(bo, "Roller").is_on_floor(), "it lands")
	bo.session.set_input("jump", 1)
	# Each change by the host makes the guest go back, at every stage of a hop and then against the wall.
	for step in 240:
		bo.session.set_input("left", int(step > 80))
		ada.node_of(bo).bag = {step = step}
		await frames(1)
	for type in ["Walker", "Roller"]:
		var node := bo.node_of(bo, type)
		check(node.jumps > 5 and node.contacts.replayed > 20, type + " hops and is replayed")
		check(node.contacts.wrong == 0, "%s had other contacts in %d replays" % [type, node.contacts.wrong])
	await finish([ada, bo])


func test_a_spawn_is_predicted_and_a_shot_is_judged_as_it_was_seen(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	await frames(120)
	ada.get_node("Level/Target").speed = 120.0
	await until(func(): return bo.get_node("Level/Target").position.x > 120, "the target moves")
	var shoot := func() -> bool:
		bo.session.set_input("aim", bo.get_node("Level/Target").position.x)
		bo.session.set_input("fire", 1)
		await until(func(): return bo.spawned("Bullet"), "the bullet appears")
		var guest_was_first := ada.spawned("Bullet").is_empty()
		var predicted := bo.spawned("Bullet").map(func(it): return it.get_instance_id())
		bo.session.set_input("fire", 0)
		await until(func(): return ada.spawned("Bullet"), "the host spawns it")
		var confirmed: String = ada.spawned("Bullet")[0].name
		await until(func(): return bo.has_node(confirmed), "it is confirmed")
		var kept_its_node := bo.spawned("Bullet").map(func(it): return it.get_instance_id()) == predicted
		await until(func(): return ada.spawned("Bullet").is_empty() and bo.spawned("Bullet").is_empty(), "it is freed")
		print("first: ", guest_was_first, ", kept: ", kept_its_node, ", hits: ", ada.node_of(bo).verdicts)
		return guest_was_first and kept_its_node and ada.node_of(bo).verdicts == [false, true, false]
	await between_stalls(shoot, "a shot appears at once, keeps its node, and hits only with compensation")
	await finish([ada, bo])


func test_nodes_last_through_late_joins_a_lost_host_and_a_save(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	var cave := ada.session.spawn(Machine.SCENES[2]).name
	await until(func(): return bo.has_node(NodePath(cave)), "a level is spawned")
	ada.get_node("Level/One").queue_free()
	ada.get_node("Level/Two").global_position.x = 50
	ada.get_node(cave + "/Near").queue_free()
	ada.get_node(cave + "/Far").global_position.x = 70
	ada.add_child(Machine.SCENES[3].instantiate())
	ada.node_of(bo).secret = "ace"
	ada.node_of(bo).bag = {keys = [1, "two"]}
	var is_as_left := func(it: Machine):
		return (
			not it.has_node("Level/One") and it.get_node("Level/Two").position.x == 50 and it.spawned("Crate").size() == 1
			and it.has_node(cave + "/Far") and it.get_node(cave + "/Far").position.x == 70 and not it.has_node(cave + "/Near")
		)
	await until(func(): return is_as_left.call(bo) and bo.node_of(bo).secret == "ace", "a guest follows")
	check(bo.get_node("Level/Two").freeze, "a guest's rigid bodies are frozen")
	var cy := await start(group, "Cy", ada)
	await until(func(): return is_as_left.call(cy) and cy.node_of(bo), "a late joiner follows")
	check(cy.node_of(bo).secret == "none" and cy.node_of(bo).bag == {keys = [1, "two"]}, "it gets all but the secret")

	await until(func(): return bo.session.is_heir() and cy.session.is_heir(), "there are heirs")
	var walkers := bo.spawned("Walker") + cy.spawned("Walker")
	ada.session.set_physics_process(false)
	await until(func(): return bo.session.is_host() or cy.session.is_host(), "an heir takes over")
	var heir := bo if bo.session.is_host() else cy
	var other := cy if heir == bo else bo
	await frames(2)
	check(is_as_left.call(heir) and heir.node_of(bo).secret == "ace", "the heir has everything")
	check(not heir.get_node("Level/Two").freeze, "its rigid bodies move again")
	check(heir.session.save("user://tests.save") == OK, "it saves")
	heir.get_node(NodePath(cave)).queue_free()
	await until(func(): return not other.has_node(NodePath(cave)), "the level is freed everywhere")
	check(walkers == bo.spawned("Walker") + cy.spawned("Walker"), "nodes are kept through the change")
	ada.session.set_physics_process(true)
	await until(func(): return not ada.session.is_host(), "the old host gives way")
	await until(func(): return ada.spawned("Walker").size() == 3 and not ada.has_node(NodePath(cave)), "it has everyone once")

	var later := await start(group, "Di", null, "user://tests.save")
	await frames(10)
	check(is_as_left.call(later), "a save has everything")
	await finish([later, heir, other, ada])


func test_messages_and_rpcs_go_on_after_the_host_leaves(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	var cy := await start(group, "Cy", ada)
	await until(func(): return [ada, bo, cy].all(func(it): return it.multiplayer.get_peers().size() == 2), "peers meet")
	bo.session.send("Chat", "hello")
	bo.session.send("Anything", [Vector3.UP], MusterSession.HOST)
	await until(func(): return ada.messages.size() == 2 and cy.messages, "messages arrive")
	check(cy.messages == [[&"Chat", "hello", bo.session.get_player()]] and ada.messages[1][1] == [Vector3.UP], "they are whole")

	var fresh := ada.session.spawn(ada.session.player_scene)
	fresh.hail.rpc("just spawned")
	await until(func(): return cy.has_node(NodePath(fresh.name)) and cy.get_node(NodePath(fresh.name)).calls, "a call waits for its node")
	bo.node_of(bo).hail.rpc("hi")
	await until(func(): return ada.node_of(bo).calls and cy.node_of(bo).calls, "a guest's call arrives")
	check(cy.node_of(bo).calls == [[bo.multiplayer.get_unique_id(), "hi"]], "it has its sender")

	await finish([ada])
	await until(func(): return [bo, cy].all(func(it): return it.multiplayer.get_peers().size() == 1), "peers meet again")
	var heir := bo if bo.session.is_host() else cy
	var other := cy if heir == bo else bo
	check(heir.multiplayer.is_server(), "the heir is the server")
	await until(func(): return other.spawned("Walker").size() == 3 and 1 in other.multiplayer.get_peers(), "the leaver's node is freed")
	other.node_of(other).hail.rpc_id(1, "again")
	await until(func(): return heir.node_of(other).calls.any(func(it): return it[1] == "again"), "calls go on")
	await finish([heir, other])


func test_a_host_can_set_the_scene_as_soon_as_it_opens(group: Node) -> void:
	var ada := Machine.new("Ada")
	group.add_child(ada)
	ada.session.host()
	var crate: Node2D = ada.session.spawn(Machine.SCENES[3])
	crate.global_position.x = 40
	ada.get_node("Level/Target").position.x = 30
	ada.get_node("Level/One").free()
	var bo := await start(group, "Bo", ada)
	var has_scene := func(it: Machine):
		return (
			it.spawned("Crate") and it.spawned("Crate")[0].position.x == 40
			and it.get_node("Level/Target").position.x == 30 and not it.has_node("Level/One")
		)
	await until(func(): return has_scene.call(ada) and has_scene.call(bo), "it is kept and shared")
	await finish([ada, bo])


func test_a_predicted_node_runs_ahead_and_any_other_behind(group: Node) -> void:
	var ada := await start(group, "Ada")
	var bo := await start(group, "Bo", ada)
	await frames(120)
	ada.session.spawn(Machine.SCENES[4])
	ada.session.spawn(Machine.SCENES[1])
	var lead := func(type: String) -> int:
		return bo.spawned(type)[0].age - ada.spawned(type)[0].age if bo.spawned(type) and ada.spawned(type) else 0
	await until(func(): return lead.call("Lift") > 0 and lead.call("Bullet") < 0, "each has its own time")
	await until(func(): return bo.spawned("Lift").is_empty(), "a predicted node is freed")
	await finish([ada, bo])


func test_a_session_closes_when_its_root_is_freed(group: Node) -> void:
	var ada := Machine.new("Ada")
	group.add_child(ada)
	ada.session.spawn_root = ada.get_node("Level")
	ada.session.host()
	await frames(5)
	ada.get_node("Level").queue_free()
	await until(func(): return ada.reasons and "spawn_root" in ada.reasons[0], "it says why")


func test_mistakes_are_named(group: Node) -> void:
	var wrong := func(name: String, settings := {}) -> Callable:
		return func(machine: Machine) -> void:
			var property := MusterProperty.new()
			property.name = name
			for setting in settings:
				property.set(setting, settings[setting])
			var shared: MusterShared = machine.get_node("Level/Two/MusterShared")
			shared.properties = [property]
	var cases := {
		"Two cannot share `positon`: there is no such property": wrong.call("positon"),
		"Two cannot share `position`: floats need both a range and a step": wrong.call("position", {max = 9.0}),
		"Two cannot share `transform`: a Transform2D cannot be interpolated": wrong.call("transform"),
		"`Crate.position` cannot be defined: a `range` must be finite": wrong.call("position", {min = 9.0, step = 1.0}),
		"are both a `Crate`, but share different properties": wrong.call("rotation"),
		"`actions` has `fly`": func(it): it.session.actions = ["fly"],
		"`bind_address` is \"here\"": func(it): it.session.bind_address = "here",
	}
	for words: String in cases:
		var machine := Machine.new("Wrong%d" % group.get_child_count())
		group.add_child(machine)
		cases[words].call(machine)
		Engine.print_error_messages = false
		var result := machine.session.host()
		Engine.print_error_messages = true
		await frames(2)
		check(result != OK and machine.reasons.size() == 1 and words in machine.reasons[0], "%s, not %s" % [words, machine.reasons])
