/// Remembers something about the first event of each actor or alias, by `time` and then by position.
struct FirstEvents<Detail: BitwiseCopyable & Sendable>: Sendable {
    /// Most events are later than one that is known, and for those only this small array is read.
    private var times: [Int] = []
    private var details: [(order: Int, detail: Detail)?] = []

    init() {}

    init(joining shares: [FirstEvents]) {
        self = shares.first ?? FirstEvents()
        for share in shares.dropFirst() {
            makeRoom(for: share.times.count)
            for (owner, found) in share.details.enumerated() {
                if let found { offer(found.detail, at: share.times[owner], order: found.order, to: owner) }
            }
        }
    }

    /// By owner. It is nil for one that has no event.
    var all: [Detail?] { details.map { $0?.detail } }

    /// - Parameter owners: Whose each event is.
    @inline(__always) mutating func add(_ batch: Batch, of owners: KeyNumbers, detail: (_ event: Int) -> Detail) {
        makeRoom(for: owners.limit)
        for (event, time) in batch.times().enumerated() where time <= times[Int(owners[event])] {
            offer(detail(event), at: time, order: batch.origin + batch.rows[event], to: Int(owners[event]))
        }
    }

    private mutating func makeRoom(for count: Int) {
        times.extend(to: count, with: .max)
        details.extend(to: count, with: nil)
    }

    @inline(__always) private mutating func offer(_ detail: Detail, at time: Int, order: Int, to owner: Int) {
        guard time < times[owner] || time == times[owner] && order < details[owner]?.order ?? .max else { return }
        times[owner] = time
        details[owner] = (order, detail)
    }
}
