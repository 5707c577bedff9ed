class_name MusterPeer
extends MultiplayerPeerExtension
## Runs [code]@rpc[/code] calls over a [MusterSession].
##
## A session whose [member MusterSession.carries_rpc] is on makes one by itself, and gives it to its
## [member Node.multiplayer]. The host is peer 1, and any other player is its id plus one. When the host
## changes or messages are lost, the session makes a new one, and every peer connects again.

# Each packet starts with one of these. A greeting goes on with a number that its sender has drawn, by
# which the others tell that it has started afresh. Data goes on with its channel.
enum _Kind { GREETING, DATA }

const _MAX_PACKET := (1 << 20) - 1024

var _session: MusterSession
var _id: int
var _nonce := Crypto.new().generate_random_bytes(8)
var _nonces := {}
var _arrived: Array[Dictionary] = []
var _unread: Array[Dictionary] = []
var _target := 0
var _channel := 0
var _mode := TRANSFER_MODE_RELIABLE
var _refuses := false


func _init(session: MusterSession = null) -> void:
	_session = session
	if session:
		_id = 1 if session.is_host() else session.get_player() + 1
		session.packet_received.connect(_on_packet)
		session.player_left.connect(_on_player_left)
		_greet(MusterSession.EVERYONE)


## The player that a peer id stands for, such as [method MultiplayerAPI.get_remote_sender_id].
func get_player(peer_id: int) -> int:
	return _session.get_host() if peer_id == 1 else peer_id - 1


func _greet(to: int) -> void:
	_session.send_packet(to, TRANSFER_MODE_RELIABLE, PackedByteArray([_Kind.GREETING]) + _nonce)


func _address_of(peer_id: int) -> int:
	return MusterSession.HOST if peer_id == 1 else peer_id - 1


func _on_packet(from: int, mode: int, bytes: PackedByteArray) -> void:
	if bytes.size() >= 2 and from + 1 != _id:
		_arrived.append({peer = from + 1, mode = mode, bytes = bytes})


func _on_player_left(player: int, _name: String) -> void:
	_arrived.append({peer = player + 1})


func _poll() -> void:
	# Godot reads packets after this returns, so a peer may come or go only while none waits.
	while not _arrived.is_empty():
		var next: Dictionary = _arrived.front()
		var is_data: bool = next.has("bytes") and next.bytes[0] == _Kind.DATA
		if not is_data and not _unread.is_empty():
			return
		_arrived.pop_front()
		if is_data:
			if _nonces.has(next.peer):
				_unread.append(next)
		elif not next.has("bytes"):
			_forget(next.peer)
		elif next.bytes != _nonces.get(next.peer, PackedByteArray()) and (not _refuses or _nonces.has(next.peer)):
			_forget(next.peer)
			_nonces[next.peer] = next.bytes
			_greet(_address_of(next.peer))
			peer_connected.emit(next.peer)


func _forget(peer_id: int) -> void:
	if _nonces.erase(peer_id):
		peer_disconnected.emit(peer_id)


func _put_packet_script(buffer: PackedByteArray) -> Error:
	if not _session:
		return ERR_UNCONFIGURED
	var bytes := PackedByteArray([_Kind.DATA, _channel]) + buffer
	var result := OK
	for peer_id: int in _nonces:
		if peer_id == _target or (_target <= 0 and peer_id != -_target):
			result = maxi(result, _session.send_packet(_address_of(peer_id), _mode, bytes)) as Error
	return result


func _get_packet_script() -> PackedByteArray:
	return _unread.pop_front().bytes.slice(2)


func _get_available_packet_count() -> int:
	return _unread.size()


func _get_packet_peer() -> int:
	return _unread.front().peer


func _get_packet_channel() -> int:
	return _unread.front().bytes[1]


func _get_packet_mode() -> TransferMode:
	return _unread.front().mode


func _close() -> void:
	if is_instance_valid(_session):
		_session.packet_received.disconnect(_on_packet)
		_session.player_left.disconnect(_on_player_left)
	_session = null
	_arrived.clear()
	_unread.clear()
	for peer_id: int in _nonces.keys():
		_forget(peer_id)


func _disconnect_peer(peer_id: int, _force: bool) -> void:
	_session.kick(get_player(peer_id))


func _get_connection_status() -> ConnectionStatus:
	return CONNECTION_CONNECTED if _session else CONNECTION_DISCONNECTED


func _get_unique_id() -> int:
	return _id


func _is_server() -> bool:
	return _id == 1


func _is_server_relay_supported() -> bool:
	return false


func _get_max_packet_size() -> int:
	return _MAX_PACKET


func _set_target_peer(peer_id: int) -> void:
	_target = peer_id


func _set_transfer_channel(channel: int) -> void:
	_channel = channel


func _get_transfer_channel() -> int:
	return _channel


func _set_transfer_mode(mode: TransferMode) -> void:
	_mode = mode


func _get_transfer_mode() -> TransferMode:
	return _mode


func _set_refuse_new_connections(enable: bool) -> void:
	_refuses = enable


func _is_refusing_new_connections() -> bool:
	return _refuses
