import EventStore

/// What a server says of a stream: its settings, its extent and its replicas.
struct StreamInfo {
    let json: JSON

    init(_ json: JSON) { self.json = json }

    var config: JSON { json["config"] ?? [:] }
    var replicas: Int { config["num_replicas"]?.int ?? 1 }
    var maxMessageSize: Int? { config["max_msg_size"]?.int.flatMap { $0 > 0 ? $0 : nil } }
    var lastSequence: Int? { json["state"]?["last_seq"]?.int }

    /// Whether the server knows that messages before the last one are gone.
    var hasGaps: Bool { json["state"]?["first_seq"]?.int ?? 0 > 1 || json["state"]?["num_deleted"]?.int ?? 0 > 0 }

    /// Every node of a cluster names it, and so does a leaf node that stands alone.
    var namesCluster: Bool { json["cluster"]?["name"]?.string?.isEmpty == false }

    /// Whether a nats-server before 2.12 answered. That version brought API level 2, and before 2.11 there was none.
    var isFromOldServer: Bool { config["metadata"]?["_nats.level"]?.string.flatMap { Int($0) } ?? 0 < 2 }

    /// The replicas that are down, or have not caught up. While there is one, a node that loses its data can lose commits too.
    var laggards: [String] {
        (json["cluster"]?["replicas"]?.array ?? []).filter { replica in
            replica["offline"] == true
                || replica["current"] != true && replica["active"]?.int ?? 0 >= Self.threeHeartbeats
                || replica["lag"]?.int ?? 0 > 1000
        }.compactMap { $0["name"]?.string }
    }

    /// In nanoseconds.
    private static var threeHeartbeats: Int { 3_000_000_000 }

    /// What to do when the replica that answered has lost a message.
    var adviceOnLoss: String {
        guard replicas > 1, let leader else {
            return "The stream has no other replica. Keep every cache, and copy the fullest one into a new log."
        }
        return "Stop the node \(leader), so that another replica leads. If a new cache can then fetch the whole log, "
            + "start that node again with an empty store_dir. If not, copy the fullest cache into a new log."
    }

    private var leader: String? { json["cluster"]?["leader"]?.string.flatMap { $0.isEmpty ? nil : $0 } }

    /// Throws unless this comes from a leader that a majority has just answered.
    ///
    /// A leader that is cut off takes ten seconds or more to step down, and answers until then.
    func requireMajority() throws(Outage) {
        guard replicas > 1 else { return }
        guard leader != nil else { throw Outage("its stream has no leader") }
        let inTouch = (json["cluster"]?["replicas"]?.array ?? []).count { follower in
            follower["offline"] != true && follower["active"]?.int ?? 0 < Self.threeHeartbeats
        }
        guard 2 * (inTouch + 1) > replicas else {
            throw Outage("there is no majority, with \(inTouch + 1) of \(replicas) replicas in touch")
        }
    }
}
