/// Something that needs the log's history, and that a prune therefore asks first.
public struct Dependant: Hashable, Sendable {
    /// What it is. Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// A cursor. It needs the events after it, and those that it has parked.
        public static let consumer = Kind(description: "consumer")
        /// Tables in SQLite. They need the events that they have not had.
        public static let readModel = Kind(description: "readModel")
        /// The servers of a bus. A prune of their events must keep their states.
        public static let bus = Kind(description: "bus")
        /// A projection that is to outlive its events. A prune of those must keep its state.
        public static let projection = Kind(description: "projection")
        /// A file of the list that cannot be read. No prune passes it, since nothing tells what it needs.
        public static let damaged = Kind(description: "damaged")
    }

    /// What it is.
    public let kind: Kind
    /// A consumer's or a projection's name, a bus's stream, or a read model's name and file.
    public let name: String
    /// The last position that it can do without.
    public let position: Int
    /// How many positions lie between that and the end of the log, whatever its filter.
    public let behind: Int
    /// How many events a consumer has parked.
    public let parked: Int
}
