"""Whether what older code stored fits this code."""
