import EventStore

/// One in how many calls meets each fault during a step. 0 is never.
struct Odds {
    enum Fault {
        case powerCut, kill
        case failure(EventStoreError)
    }

    var crash = 0
    var failure = 0
    var overlap = 0
    /// Without a bound, a backup lets in steps that add segments, which make the backups within it longer still.
    var overlapsLeft = 40
    var hasJustFailed = false

    /// Whether another program's whole step comes before a call.
    mutating func letsOverlap(idleCount: Int, _ dice: inout Dice) -> Bool {
        guard idleCount > 0, overlapsLeft > 0, dice.oneIn(overlap * (idleCount == 1 ? 8 : 1)) else { return false }
        overlapsLeft -= 1
        return true
    }

    mutating func fault(of call: Call, _ dice: inout Dice) -> Fault? {
        if call.changesDisk, dice.oneIn(crash) { return dice.oneIn(2) ? .powerCut : .kill }
        // Failures come in bursts, which is what tests the code that cleans up after one.
        hasJustFailed = dice.oneIn(hasJustFailed ? 2 : call.changesDisk ? failure : failure * 6)
        guard hasJustFailed else { return nil }
        return .failure(call.changesDisk && dice.oneIn(2) ? call.noSpace : call.inputOutputError)
    }
}
