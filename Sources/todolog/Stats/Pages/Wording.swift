import EventFormats

/// How a page speaks of a field or a key, to a reader who has not seen the events.
struct Wording {
    /// Fields with these names say who somebody is.
    private static let people = [
        "account", "buyer", "client", "customer", "device", "member", "patient", "player", "student", "subscriber",
        "user", "visitor",
    ]

    /// The last key of its path, in words: `data.order.unitPrice` is "unit price".
    let name: String
    /// What one of its values is, if that is somebody.
    let person: String?

    init(_ field: String) {
        let key = field.split(separator: ".").last.map(String.init) ?? field
        var words = ""
        for character in key {
            let startsWord = character.isUppercase && words.last?.isLowercase == true
            words += character == "_" ? " " : startsWord ? " " + character.lowercased() : String(character)
        }
        let first = words.split(separator: " ").first?.lowercased()
        let isWholeName = words.lowercased() == first || words.lowercased() == "\(first ?? "") id"
        person = field == "stream" ? "user" : Self.people.first { $0 == first && isWholeName }
        name = field == "tags" ? "tag" : person ?? words
    }

    /// For the field that says whose event it is.
    var actor: String { person ?? "user" }
    var actors: String { actor + "s" }

    /// What `--unique` counts.
    var uniques: String { person.map { $0 + "s" } ?? "different values of \(name)" }

    static func names(of keys: [String]) -> String { keys.map { Wording($0).name }.joined(separator: " and ") }
}

extension String {
    var asHeading: String { prefix(1).uppercased() + dropFirst() }
}

extension Double {
    /// With commas between the thousands, and two decimals or, below 1, four.
    var forPeople: String {
        guard self == 0 || (0.001..<1e15).contains(magnitude) else { return description }
        let scale = magnitude < 1 ? 10_000 : 100
        let units = Int((magnitude * Double(scale)).rounded())
        let decimals = String(String(scale + units % scale).dropFirst().reversed().drop { $0 == "0" }.reversed())
        return (self < 0 ? "-" : "") + (units / scale).grouped + (decimals.isEmpty ? "" : "." + decimals)
    }

    /// For an axis, as in `2.5M`.
    var compact: String {
        let units: [(size: Double, name: String)] = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")]
        guard magnitude < 1e15, let unit = units.first(where: { magnitude >= $0.size }) else { return forPeople }
        return (self / unit.size).forPeople + unit.name
    }

    /// A change of 0.5 is `+50%`.
    var asChange: String { (self > 0 ? "+" : "") + ((self * 1000).rounded() / 10).forPeople + "%" }
}
