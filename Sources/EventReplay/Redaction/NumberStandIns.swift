/// The one stand-in of each number in a session, wherever that number stands.
///
/// A stand-in has the number's sign and as many digits, so it is about as large. Zero stays, as blank text does.
final class NumberStandIns {
    typealias Reason = Redaction.Kept.Reason

    /// After this many draws that were taken, a short number's stand-in may be the number itself. After twice as many, it may
    /// be another's too.
    private static let patience = 100

    private let key: StandIns.Key
    private var met: Set<String> = []
    private var kept: [String: Reason] = [:]
    /// Those whose type has a limit near them. Their stand-ins begin with 10.
    private var low: Set<String> = []
    private var given: [String: String] = [:]
    private var linked: Set<String> = []
    private var taken: Set<String> = []

    /// - Parameter needed: The numbers without which the failure would be lost.
    init(key: StandIns.Key, needed: Set<String>) {
        self.key = key
        for number in needed { keep(number, as: .number) }
    }

    // MARK: The survey

    func meet(_ number: String) { met.insert(number) }
    func hasMet(_ number: String) -> Bool { met.contains(number) }

    func keep(_ number: String, as reason: Reason) {
        if kept[number, default: .number] == .number { kept[number] = reason }
        taken.insert(number)
    }

    func stays(_ number: String) -> Bool { kept[number] != nil || Self.changingDigits(of: number).isEmpty }
    func requireLow(_ number: String) { low.insert(number) }

    /// The largest stand-in that the number may get. A type that takes it will take the others.
    func largest(for number: String, isLow: Bool = false) -> String {
        Self.disguise(number, isLow: isLow || low.contains(number)) { _ in 9 }
    }

    // MARK: Giving out

    func standIn(for number: String) -> String {
        if stays(number) { return number }
        if let known = given[number] { return known }
        var dice = key.dice(for: number)
        var draws = 0
        var standIn: String
        repeat {
            standIn = Self.disguise(number, isLow: low.contains(number)) { $0.lowerBound + dice.below($0.count) }
            draws += 1
        } while standIn == number && draws < Self.patience || taken.contains(standIn) && draws < 2 * Self.patience
        given[number] = standIn
        taken.insert(standIn)
        return standIn
    }

    /// Why the number shows as it is, if it does.
    func reasonToList(_ number: String) -> Reason? {
        kept[number] ?? (linked.contains(number) && given[number] == number ? .madeByServers : nil)
    }

    /// The servers made `new` where they once made `old`, so a later input that speaks of `old` must speak of `new`.
    func link(_ old: String, to new: String) {
        guard hasMet(old), !stays(old), given[old] == nil, taken.insert(new).inserted else { return }
        given[old] = new
        linked.insert(old)
    }

    /// - Parameter digit: Picks one in a range.
    private static func disguise(_ number: String, isLow: Bool, digit: (ClosedRange<Int>) -> Int) -> String {
        var bytes = Array(number.utf8)
        let places = changingDigits(of: number)
        for (rank, index) in places.enumerated() {
            // A zero at the start, or at the end of a fraction, would make it shorter.
            let isEdge = rank == 0 || rank == places.count - 1 && bytes.contains(UInt8(ascii: "."))
            let value = isLow && places.count > 2 && rank < 2 ? 1 - rank : digit((isEdge ? 1 : 0)...9)
            bytes[index] = UInt8(ascii: "0") + UInt8(value)
        }
        return String(decoding: bytes, as: UTF8.self)
    }

    /// The offsets of its digits from the first that is not zero, up to any exponent.
    private static func changingDigits(of number: String) -> [Int] {
        let digits = number.utf8.enumerated().prefix { $1 | 0x20 != UInt8(ascii: "e") }.filter {
            $1 >= UInt8(ascii: "0")
        }
        return digits.drop { $1 == UInt8(ascii: "0") }.map(\.offset)
    }
}
