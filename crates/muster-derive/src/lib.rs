//! `#[derive(Replicate)]`. The attributes are documented on the `Replicate` trait in `muster`.

#![forbid(unsafe_code)]

mod attributes;
mod expand;
mod field;

/// Makes a type fit to be a component, a one-per-world value, an input or a message.
#[proc_macro_derive(Replicate, attributes(net))]
pub fn derive_replicate(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as syn::DeriveInput);
    expand::derive(&input)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
