//! IP addresses and prefixes, as Kubernetes' CEL reads them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Kubernetes refuses an IPv4 address that is written as an IPv6 one.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    match text.parse().ok()? {
        IpAddr::V6(address) if address.to_ipv4_mapped().is_some() => None,
        address => Some(address),
    }
}

/// The bits after the prefix are kept as they were written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cidr {
    pub address: IpAddr,
    pub prefix_length: u32,
}

impl Cidr {
    pub fn parse(text: &str) -> Option<Cidr> {
        let (address, digits) = text.rsplit_once('/')?;
        let cidr = Cidr { address: parse_ip(address)?, prefix_length: digits.parse().ok()? };
        let longest = if cidr.address.is_ipv4() { Ipv4Addr::BITS } else { Ipv6Addr::BITS };
        (cidr.prefix_length <= longest && cidr.prefix_length.to_string() == digits).then_some(cidr)
    }

    pub fn masked(self) -> Cidr {
        let address = match self.address {
            IpAddr::V4(address) => {
                Ipv4Addr::from_bits(address.to_bits() & !u32::MAX.unbounded_shr(self.prefix_length)).into()
            }
            IpAddr::V6(address) => {
                Ipv6Addr::from_bits(address.to_bits() & !u128::MAX.unbounded_shr(self.prefix_length)).into()
            }
        };
        Cidr { address, ..self }
    }

    pub fn contains_ip(self, address: IpAddr) -> bool {
        Cidr { address, ..self }.masked() == self.masked()
    }

    pub fn contains(self, other: Cidr) -> bool {
        self.prefix_length <= other.prefix_length && self.contains_ip(other.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix_length)
    }
}
